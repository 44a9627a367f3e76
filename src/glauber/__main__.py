from .bindings.cli import main

main()
