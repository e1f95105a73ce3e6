import sys

from extvec.cli import main

sys.exit(main())
