#!/bin/sh
price=$(printf 'GET / HTTP/1.0\r\n\r\n' | nc 127.0.0.1 18081 | tail -n 1)
printf 'Content-Type: text/plain\r\n\r\n%s\n' "$price"
