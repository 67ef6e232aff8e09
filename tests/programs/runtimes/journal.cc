// journal SECONDS: a slow synchronous write among idle threads.
#include <condition_variable>
#include <cstdio>
#include <thread>
#include <unistd.h>
#include <vector>

namespace shop {

[[gnu::noipa]] bool write_journal(int fd)
{
	std::vector<char> block(65536);
	return write(fd, block.data(), block.size()) > 0 && !fsync(fd);
}

[[gnu::noipa]] bool handle_order(int fd)
{
	return !write_journal(fd);
}

[[gnu::noipa]] void wait_for_work()
{
	std::mutex mutex;
	std::unique_lock<std::mutex> lock(mutex);
	std::condition_variable().wait(lock, [] { return false; });
}

}

int main(int, char **arguments)
{
	using namespace std::chrono;
	auto end = steady_clock::now() + seconds(atoi(arguments[1]));
	char name[] = "/var/tmp/offcpu-test-XXXXXX";
	int fd = mkstemp(name);

	unlink(name);
	for (int i = 0; i < 8; i++)
		std::thread(shop::wait_for_work).detach();
	puts("ready");
	fflush(stdout);
	while (steady_clock::now() < end && !shop::handle_order(fd))
		std::this_thread::sleep_for(milliseconds(2));
}
