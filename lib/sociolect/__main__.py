"""`python -m sociolect`."""

from sociolect.cli import main

main()
