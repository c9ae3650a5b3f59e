from nightcast.cli.main import main

main()
