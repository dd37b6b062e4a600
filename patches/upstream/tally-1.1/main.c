#include <stdio.h>
#include <string.h>

#define VERSION "1.1"

static void usage(void)
{
    puts("tally " VERSION ", usage: tally [LABEL] < FILE");
    puts("Counts the lines of its input.");
    puts("");
    puts("Report bugs to bugs@example.org.");
}

static long count_lines(FILE *input)
{
    long lines = 0;
    int c;

    while ((c = getc(input)) != EOF)
        lines += c == '\n';
    return lines;
}

int main(int argc, char **argv)
{
    char label[32] = "total";

    if (argc > 2) {
        usage();
        return 2;
    }
    if (argc == 2)
        snprintf(label, sizeof label, "%s", argv[1]);
    printf("%s: %ld\n", label, count_lines(stdin));
    return 0;
}
