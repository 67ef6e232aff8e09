"""A name server on 127.0.0.1:18081 that says, after 200 ms, that the name has no such record."""
import socketserver
import time


class Handler(socketserver.BaseRequestHandler):
    def handle(self):
        query, server = self.request
        time.sleep(0.2)
        server.sendto(query[:2] + b"\x81\x80" + query[4:], self.client_address)


socketserver.ThreadingUDPServer(("127.0.0.1", 18081), Handler).serve_forever()
