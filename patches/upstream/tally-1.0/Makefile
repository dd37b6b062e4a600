CC = cc
CFLAGS = -O2
PREFIX = /usr/local

tally: main.c files.c
	$(CC) $(CFLAGS) -o $@ main.c files.c

install: tally
	mkdir -p $(PREFIX)/bin
	cp tally $(PREFIX)/bin/

clean:
	rm -f tally
