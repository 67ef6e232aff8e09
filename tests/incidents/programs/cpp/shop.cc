#include <arpa/inet.h>
#include <unistd.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <future>
#include <thread>

template <class T> struct Queue {
	std::mutex mutex;
	std::condition_variable filled;
	std::deque<T> items;

	void push(T item)
	{
		{
			std::lock_guard lock(mutex);
			items.push_back(std::move(item));
		}
		filled.notify_one();
	}

	T pop()
	{
		std::unique_lock lock(mutex);
		filled.wait(lock, [&] { return !items.empty(); });
		T item = std::move(items.front());
		items.pop_front();
		return item;
	}
};

Queue<int> clients;
Queue<std::function<void()>> jobs;

[[gnu::noinline]] void backend_loop()
{
	for (;;) {
		auto job = jobs.pop();
		std::this_thread::sleep_for(std::chrono::milliseconds(20));
		job();
	}
}

[[gnu::noinline]] int ask_pricing()
{
	auto promise = std::make_shared<std::promise<int>>();
	auto price = promise->get_future();
	jobs.push([promise] { promise->set_value(1); });
	return price.get();
}

[[gnu::noinline]] void await_reply()
{
	std::mutex mutex;
	std::condition_variable replied;
	bool done = false;
	jobs.push([&] {
		std::lock_guard lock(mutex);
		done = true;
		replied.notify_one();
	});
	std::unique_lock lock(mutex);
	replied.wait(lock, [&] { return done; });
}

[[gnu::noinline]] void serve(int client)
{
	char request[999] = {};
	if (read(client, request, sizeof request - 1) > 0) {
		if (strstr(request, "/future"))
			ask_pricing();
		if (strstr(request, "/cond"))
			await_reply();
		send(client, "HTTP/1.0 200 OK\r\n\r\nok", 21, MSG_NOSIGNAL);
	}
	close(client);
}

[[gnu::noinline]] void worker_loop()
{
	for (;;)
		serve(clients.pop());
}

int main()
{
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	sockaddr_in address{ AF_INET, htons(18080), { htonl(INADDR_LOOPBACK) } };
	if (bind(listener, (sockaddr *)&address, sizeof address) || listen(listener, 128))
		return 1;
	std::thread(backend_loop).detach();
	for (int i = 0; i < 8; i++)
		std::thread(worker_loop).detach();
	for (;;)
		clients.push(accept(listener, nullptr, nullptr));
}
