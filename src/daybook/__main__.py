from daybook.cli.app import main

main()
