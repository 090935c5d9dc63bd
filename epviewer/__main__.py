from epviewer.cli.main import main

main()
