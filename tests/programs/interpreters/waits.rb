# A thread in each kind of wait. Its method is named after the reason.
require 'monitor'

MUTEX = Mutex.new.lock
MONITOR = Monitor.new.tap(&:enter)

def lock_mutex = MUTEX.synchronize {}
def lock_monitor = MONITOR.synchronize {}
def condition_queue = Queue.new.pop
def condition_full_queue = SizedQueue.new(1) << 1 << 2
def condition_variable = ConditionVariable.new.wait(Mutex.new.lock)
def child_join = Thread.new { sleep }.join
def sleep_holding_a_lock = Mutex.new.synchronize { sleep }
def sleep_in_fiber = sleep
def gil_spin = (nil while true)

threads = %i[lock_mutex lock_monitor condition_queue condition_full_queue condition_variable
             child_join sleep_holding_a_lock].map { |name| Thread.new { send(name) } }
threads << Thread.new { Fiber.new { sleep_in_fiber }.resume }
sleep 0.01 until threads.all?(&:stop?)
2.times { Thread.new { gil_spin } }
puts 'ready'
$stdout.flush
sleep
