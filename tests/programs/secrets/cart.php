<?php
// Holds its session's lock for a while, so that a visitor's other requests wait.
session_start();
usleep(50000);
echo session_id();
