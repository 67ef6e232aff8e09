// Flags: -luring
#include <arpa/inet.h>
#include <fcntl.h>
#include <liburing.h>
#include <stdlib.h>
#include <unistd.h>

enum step {
	ACCEPTING,
	RECEIVING,
	APPENDING,
	COMMITTING,
	REPLYING
};
struct client {
	int socket;
	enum step step;
	char data[1024];
};
static struct io_uring ring;
static int listener, journal;

static void begin(struct client *client, enum step step)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring);
	switch (client->step = step) {
	case ACCEPTING:
		io_uring_prep_accept(entry, listener, NULL, NULL, 0);
		break;
	case RECEIVING:
		io_uring_prep_recv(entry, client->socket, client->data, sizeof client->data, 0);
		break;
	case APPENDING:
		io_uring_prep_write(entry, journal, client->data, 64, -1);
		break;
	case COMMITTING:
		io_uring_prep_fsync(entry, journal, 0);
		break;
	case REPLYING:
		io_uring_prep_send(entry, client->socket, reply, sizeof reply - 1, MSG_NOSIGNAL);
		break;
	}
	io_uring_sqe_set_data(entry, client);
}

static void advance(struct client *client, int result)
{
	if (client->step == ACCEPTING) {
		client->socket = result;
		begin(calloc(1, sizeof *client), ACCEPTING);
	}
	if (result < 0 || (result == 0 && client->step == RECEIVING)) {
		close(client->socket);
		free(client);
	} else
		begin(client, client->step == REPLYING ? RECEIVING : client->step + 1);
}

int main(void)
{
	struct sockaddr_in address = { AF_INET, htons(18080), { htonl(INADDR_LOOPBACK) } };
	listener = socket(AF_INET, SOCK_STREAM, 0);
	journal = open("volume/entries", O_WRONLY | O_CREAT, 0600);
	if (journal < 0 || io_uring_queue_init(256, &ring, 0) ||
	    bind(listener, (void *)&address, sizeof address) || listen(listener, 128))
		return 1;
	begin(calloc(1, sizeof(struct client)), ACCEPTING);
	for (struct io_uring_cqe *done;;) {
		io_uring_submit_and_wait(&ring, 1);
		for (; !io_uring_peek_cqe(&ring, &done); io_uring_cqe_seen(&ring, done))
			advance(io_uring_cqe_get_data(done), done->res);
	}
}
