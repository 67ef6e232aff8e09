<?php
// /price/MICROSECONDS sleeps that long, and /stack answers with the stack of that sleep.
require 'Illuminate/autoload.php';

function fetch_price($nap)
{
    if ($nap !== null) {
        return usleep((int) $nap);
    }
    $name = fn ($call) => (isset($call['class']) ? "$call[class]::" : '') . preg_replace('/.*\{closure.*/', '{closure}', $call['function']);
    return implode("\n", [...array_map($name, debug_backtrace()), '{main}']);
}

class Kernel extends Illuminate\Foundation\Http\Kernel
{
    protected $bootstrappers = [];
    protected $middleware = [Illuminate\Foundation\Http\Middleware\TrimStrings::class];
}

$_SERVER['SCRIPT_NAME'] = '/index.php';
$app = new Illuminate\Foundation\Application(__DIR__);
$show = fn ($nap = null) => (string) fetch_price($nap);
$app['router']->get('price/{nap}', $show);
$app['router']->get('stack', $show);
(new Kernel($app, $app['router']))->handle(Illuminate\Http\Request::capture())->send();
