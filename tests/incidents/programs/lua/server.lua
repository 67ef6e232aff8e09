local socket = require("socket")

local function back_off()
  socket.sleep(0.05)
end

local server = assert(socket.bind("127.0.0.1", 18080, 128))
while true do
  local client = server:accept()
  repeat
    local line = client:receive()
  until line == nil or line == ""
  back_off()
  client:send("HTTP/1.0 200 OK\r\n\r\nok")
  client:close()
end
