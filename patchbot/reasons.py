"""Why a patch or a hunk has its status. `render.reasons` puts each reason into words, and so shows its facts."""

from enum import Enum, auto

from msgspec import Struct


class Why(Enum):
    # A patch that is carried
    EXACT = auto()
    EMPTY = auto()
    BINARY = auto()
    OFFSET = auto()
    FUZZ = auto()
    CUT_SHORT = auto()
    PAST_FUZZ = auto()
    GNU_GOES_WRONG = auto()
    GNU_PICKS_LOOKALIKE = auto()
    RENAMED = auto()
    MOVED = auto()
    MOVED_TO = auto()
    SCOPE_RENAMED = auto()
    REINDENTED = auto()
    NEIGHBOUR_CHANGED = auto()
    PARTLY_TAKEN = auto()
    ALL_OF = auto()
    ACCEPTED = auto()

    # How a suggestion was made
    MADE_BY_COMMAND = auto()
    BY_WORDS = auto()
    REWRAPPED = auto()
    BOTH_ADDED = auto()
    ONE_NEIGHBOUR = auto()
    NEW_NAME = auto()
    NEW_ARGUMENT = auto()
    SPACE_LEFT_OUT = auto()
    DESPITE = auto()
    REMOVED_AS_IT_IS = auto()
    TEXT_LEFT_OUT = auto()
    LINES_LEFT_OUT = auto()
    ABOVE_SUGGESTIONS = auto()
    WITHOUT_PENDING = auto()

    # Proof
    HAS_ITS_LINES = auto()
    HAS_ITS_CODE = auto()
    HAS_ITS_CUTS = auto()
    HAS_ITS_COMMIT = auto()
    HAS_NET_RESULT = auto()
    HAS_COMBINED_RESULT = auto()
    HAS_IT_AS_REWORKED = auto()

    # Advice
    HAS_LIKE_COMMIT = auto()
    HAS_ITS_REWORKING = auto()
    GAINED_LINES = auto()
    GAINED_LINES_AND_LIKE = auto()
    GAINED_LIKE_LINES = auto()
    LOST_ITS_LINES = auto()
    BUT_LACKS = auto()
    BUT_STILL_HAS = auto()
    BUT_ALSO_HAS = auto()
    BUT_ALSO_LOST = auto()
    BUT_HAS_ELSEWHERE = auto()
    BUT_MAY_HAVE_MOVED = auto()
    BUT_ELSEWHERE = auto()
    ONLY_COMMENTS_LEFT = auto()
    TAKEN_BUT_BLOCKED = auto()
    BINARY_WITHOUT_DATA = auto()

    # A patch that is left
    UNDONE_LATER = auto()
    BLOCKED = auto()
    BASE_HAS_IT = auto()
    PLACE_UNCONFIRMED = auto()
    PARTLY_REWRITTEN = auto()
    REFRESHED_IN_PLACE = auto()
    FITS_NEITHER = auto()
    CANNOT_BE_WRITTEN = auto()
    IN_FILE = auto()
    IN_HUNK = auto()
    AND_MORE_HUNKS = auto()
    TAKEN_AND_UNDONE = auto()

    # A file that cannot be carried
    FILE_GONE = auto()
    FILE_KIND = auto()
    FOLDER_GONE = auto()
    SOURCE_GONE = auto()
    TARGET_EXISTS = auto()
    LIKE_FILE_ADDED = auto()
    OTHER_FILE_ADDED = auto()
    BINARY_CHANGED = auto()
    DELETED_FILE_CHANGED = auto()
    DELETED_CODE_MOVED = auto()

    # A hunk that has no place
    SAME_LINES = auto()
    SAME_WHITE_SPACE = auto()
    SAME_PLACE = auto()
    SURROUNDINGS_CHANGED = auto()
    NEIGHBOURS_GONE = auto()
    OTHER_SCOPE = auto()
    AMBIGUOUS = auto()
    END_OF_FILE = auto()
    LINE_ENDINGS = auto()
    UNEVEN_INDENTATION = auto()
    HUNKS_COLLIDE = auto()
    BUILDS_ON_DROPPED = auto()
    BUILDS_DIFFER = auto()

    # A hunk that has a place, and would do harm there
    SOME_LINES_ADDED = auto()
    ADDED_NEARBY = auto()
    DEFINED_TWICE = auto()
    SAME_NUMBER = auto()
    NAME_REMOVED = auto()
    NOW_INSIDE = auto()
    LINE_CHANGES_BLOCK = auto()
    EMPTIES_A_BLOCK = auto()
    NEW_CONDITION = auto()
    OPEN_STATEMENT = auto()
    NEIGHBOUR_CONTROLS = auto()
    NEIGHBOUR_SHARES = auto()
    JUMP_MOVED = auto()
    INDENTS_A_STRING = auto()
    DOES_NOT_PARSE = auto()
    HALF_A_BLOCK = auto()
    HALF_A_MOVE = auto()
    DECLARATION_LEFT_BEHIND = auto()

    # Doubts
    DOUBT_CONDITION = auto()
    DOUBT_NAME = auto()
    DOUBT_CLEAN_UP = auto()
    DOUBT_RESULT = auto()
    DOUBT_DECLARATION = auto()
    DOUBT_USED = auto()
    DOUBT_NUMBER = auto()
    DOUBT_COPY = auto()
    DOUBT_PATH = auto()
    DOUBT_OTHER_CONDITION = auto()
    DOUBT_AMONG = auto()
    DOUBT_RETURNED = auto()
    DOUBT_BUILD = auto()
    DOUBT_UNDONE = auto()
    DOUBT_LINE_LOST = auto()
    DOUBT_LINE_PASSED = auto()
    DOUBT_SAME_NAME = auto()
    DOUBT_LEFT_OUT = auto()
    DOUBT_NOT_ADDED = auto()
    DOUBT_NOT_REMOVED = auto()
    DOUBT_STALE = auto()
    BY_REMOVING = auto()

    def of(self, *facts: "Fact") -> "Finding":
        return Finding(self, facts)


class Finding(Struct, frozen=True):
    """A reason with the names, counts or other reasons that it is about."""

    why: Why
    facts: "tuple[Fact, ...]"


Reason = Why | Finding | str
"""A string is the sentence in which a recipe or the patch reader refused a patch."""
Fact = Reason | bytes | int | tuple[Reason, ...]
