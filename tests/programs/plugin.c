/* A library to load late. It is built twice, alike in all but the name of its inner function. */
#include "clock.h"

#ifndef NAP
#define NAP nap_in_first
#endif

FRAME static void NAP(int microseconds)
{
	usleep(microseconds);
}

FRAME void plugin_entry(int microseconds)
{
	NAP(microseconds);
}
