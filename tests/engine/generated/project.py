"""A project of named blocks, a fix to one of them, and what upstream may do meanwhile.

Every line has an identity that its text does not show: bodies are drawn from a small pool and copied freely.
"""

from dataclasses import dataclass, field, replace
from itertools import count

from tests.engine.world import diff

COMMON = ["lock", "unlock", "flush", "advance", "check", ""]
FIX = "sanitize"


@dataclass(frozen=True)
class Line:
    id: int
    word: str | None
    """None in the place where the fix inserts its line."""
    form: str = "LINE"


@dataclass
class Block:
    name: str
    lines: list[Line]
    decorators: list[Line] = field(default_factory=list)
    indent: str = ""

    @property
    def words(self):
        return [line.word for line in self.lines]


class Project:
    def __init__(self, language, rng, blocks):
        self.language, self.rng = language, rng
        self.ids = count()
        self.files = {language.path: [], f"other/{language.path}": []}
        for _ in range(blocks):
            self.add_block()

    @property
    def blocks(self):
        return [block for blocks in self.files.values() for block in blocks]

    def around(self, block):
        return next(blocks for blocks in self.files.values() if block in blocks)

    def line(self, prefix="step"):
        return Line(number := next(self.ids), f"{prefix}_{number}")

    def block(self, lines):
        """With lines of its own that read like these."""
        own = [replace(line, id=next(self.ids)) for line in lines if line.word is not None]
        return Block(f"part_{next(self.ids)}", own)

    def body(self):
        pool = self.rng.sample(COMMON, len(COMMON))
        lines = [self.line() for _ in range(self.rng.randint(3, 12))]
        for index in range(1, len(lines)):
            if pool and self.rng.random() < 0.5:
                lines[index] = replace(lines[index], word=pool.pop() if self.language.keyed else self.rng.choice(pool))
        return lines

    def put(self, block):
        (blocks,) = self.rng.choices(list(self.files.values()), [2, 1])
        blocks.insert(self.rng.randint(0, len(blocks)), block)

    def add_block(self):
        twin = self.blocks and self.rng.random() < 0.5
        self.put(self.block(self.rng.choice(self.blocks).lines if twin else self.body()))

    def remove_block(self):
        if len(self.blocks) > 1:
            block = self.rng.choice(self.blocks)
            self.around(block).remove(block)

    def move_block(self):
        block = self.rng.choice(self.blocks)
        self.around(block).remove(block)
        self.put(block)

    def edit_lines(self):
        lines = self.rng.choice(self.blocks).lines
        start = self.rng.randint(0, len(lines))
        lines[start : start + self.rng.randint(0, 1)] = [self.line("upstream") for _ in range(self.rng.randint(0, 2))]

    def indent_block(self):
        self.rng.choice(self.blocks).indent += "    " * self.language.free_form

    def render(self, fix=None):
        def written(lines, statement):
            for line in lines:
                word = fix.word if fix and line.id == fix.line.id else line.word
                text = statement.replace("WORD", word or "")
                if word is not None:
                    yield line.form.replace("LINE", text).replace("CODE", text.strip()) + "\n" if word else "\n"

        def whole(block):
            body = "".join(written(block.lines, block.indent + self.language.statement))
            decorators = "".join(written(block.decorators, self.language.decorator))
            return decorators + self.language.block.replace("NAME", block.name).replace("BODY", body)

        file = self.language.file
        return {path: file.replace("BLOCKS", "".join(map(whole, blocks))) for path, blocks in self.files.items()}


@dataclass(frozen=True)
class Fix:
    """Gives one line another word. None on either side makes it an insertion or a deletion."""

    block: Block
    line: Line
    word: str | None

    @classmethod
    def made(cls, project, edit):
        """None where lines stand beside their own doubles, and have no identity that anyone could follow."""
        block = project.rng.choice(project.blocks)
        words = block.words
        at = project.rng.randrange(len(words) + (edit == "insert"))
        if edit == "decorate":
            block.decorators.append(line := Line(next(project.ids), None))
        elif edit == "insert":
            if not all(word and words.count(word) == 1 for word in words[max(at - 1, 0) : at + 1]):
                return None
            block.lines.insert(at, line := Line(next(project.ids), None))
        elif not (line := block.lines[at]).word or words.count(line.word) > 1:
            return None
        return cls(block, line, None if edit == "delete" else FIX)

    @property
    def at(self):
        return self.block.lines.index(self.line)

    def patch(self, project):
        old, patched = project.render(), project.render(self)
        return "".join(diff(old[path], patched[path], path) for path in old)
