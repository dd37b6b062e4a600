from patchbot.cli import main

main()
