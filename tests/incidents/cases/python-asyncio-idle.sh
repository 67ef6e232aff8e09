# TRUTH: An asyncio server has served a few requests and is now idle.
# EXPECT: nothing
# NEEDS: python3
. "$(dirname "$0")/../lib.sh"
use python
serve /usr/bin/python3 asyncio_shop.py
serve_a_little
record "$SERVER"
