# Makes a method, waits in it and frees it, over and over, while the collector moves what is left.
# Odd ones poll, and even ones sleep in a system call that Ruby itself does not use.
require 'fiddle'

USLEEP = Fiddle::Function.new(Fiddle::Handle::DEFAULT['usleep'], [Fiddle::TYPE_INT], Fiddle::TYPE_INT)
PIPE = IO.pipe

Thread.new { loop { GC.compact && sleep(0.02) } }
puts 'ready'
$stdout.flush
(100_000..).each do |number|
  wait = number.odd? ? 'IO.select([PIPE[0]], nil, nil, 0.001)' : 'USLEEP.call(1000)'
  made = Object.new
  made.instance_eval("def made_#{number} = #{wait}", "file_#{number}.rb")
  made.send("made_#{number}")
end
