# TRUTH: Nothing waits: after a 3 ms call, each request computes for tens of milliseconds in load_catalog, parsing a large JSON file again.
# EXPECT: load_catalog
# EXPECT: (?i:\bCPU\b|comput|\bbusy\b|\brunning\b|\bruns\b|burn|json|pars)
# EXPECT: ^(?!.*\bfor a CPU)
# NEEDS: gunicorn python3-flask
. "$(dirname "$0")/../lib.sh"
python3 -c 'import json; print(json.dumps({n: {"name": f"item {n}", "tags": ["a", "b"], "price": n / 7} for n in range(25000)}))' >catalog.json
gateway /user=3
start_gunicorn 18080 -w 2
warm /item/1
traffic 6 '/item/{n}'
record "$APP"
slow /item p50 25
