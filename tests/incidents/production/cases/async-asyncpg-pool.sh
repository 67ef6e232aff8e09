# TRUTH: In FastAPI, place_order keeps one of 2 asyncpg connections while charge_card awaits a payment service, so every request queues for the pool.
# EXPECT: place_order|list_products|charge_card
# EXPECT: (?i:\bpool\b|acquire|(free|database|spare) connection|semaphore|queue)
# NEEDS: python3-fastapi python3-uvicorn python3-asyncpg python3-aiohttp postgresql
. "$(dirname "$0")/../lib.sh"
start_postgres
gateway /charge=60
start_uvicorn 18080
warm /order /products
traffic 50 --burst 25 /order /products
record "$APP"
slow /products p50 70
