import sys

from hpp.cli import main

sys.exit(main())
