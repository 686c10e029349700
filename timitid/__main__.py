from timitid.cli import main

main()
