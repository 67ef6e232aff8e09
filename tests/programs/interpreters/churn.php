<?php
// Each request makes a function of its own, and waits in it. Odd ones poll, and even ones sleep.
$number = (int) $_GET['number'];
$wait = $number % 2 ? 'stream_select($read, $none, $none, 0, 1000)' : 'usleep(1000)';
$file = "$_GET[folder]/file_$number.php";
file_put_contents($file, "<?php function made_$number(\$read, \$none = null) { $wait; }");
require $file;
unlink($file);
("made_$number")(stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0));
