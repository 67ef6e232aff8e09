# TRUTH: Over TLS with keep-alive, one of four endpoints of a Java service is slow: exportStatement waits 300 ms for the archive on port 18081, which other endpoints use quickly.
# EXPECT: exportStatement
# NEEDS: default-jdk-headless openssl
. "$(dirname "$0")/../lib.sh"
build
quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem
quietly openssl pkcs12 -export -in cert.pem -inkey key.pem -passout pass:example -out server.p12
gateway /statement="$(broken_or_fixed 300 2)" /summary=2
serve 18080 "${JAVA[@]}" -Dsun.net.httpserver.nodelay=true -Djavax.net.ssl.keyStore=server.p12 -Djavax.net.ssl.keyStorePassword=example Bank
URL=https://127.0.0.1:18080 warm /summary
traffic 80 --tls '/summary*12' '/rates*4' '/help*3' /statement
record "$APP"
slow /statement p50 250
fast /summary p50 40
