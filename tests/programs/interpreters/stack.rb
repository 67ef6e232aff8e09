# stack.rb DEPTH SECONDS: prints its own stack from the leaf, then sleeps there, SECONDS at a time.
OWN = /\A(wait_für_größe|a_name_too_long_to_be_kept_in_its_object|descend|long|save|<main>)\z/

def print_stack
  puts 'frame 0 Kernel#sleep'
  caller_locations(1).select { |call| call.base_label =~ OWN }.each do |call|
    puts "frame #{call.lineno} #{call.label.sub(/\w+#/, '')}"
  end
  puts 'ready'
  $stdout.flush
end

def wait_für_größe
  print_stack; sleep(ARGV[1].to_f) while true
end

def a_name_too_long_to_be_kept_in_its_object
  Mutex.new.synchronize do
    [1].each { wait_für_größe }
  end
end

def descend(depth)
  return descend(depth - 1) if depth > 0

  a_name_too_long_to_be_kept_in_its_object
end

# More instructions than the first block of its table of lines has.
eval("def long(x)\n#{"x += x * x\n" * 90}Cart.new.save\nend", binding, __FILE__, 100)

class Cart
  def save
    descend(ARGV[0].to_i)
  end
end

long(0)
