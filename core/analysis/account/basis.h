/* What the figures of a comparison are divided by. */
#pragma once

enum basis {
	BASIS_AUTOMATIC, /* the first that both sides allow: request, run, call, second, raw */
	BASIS_RAW,
	BASIS_SECOND,
	BASIS_OPERATION,
	BASIS_SHARE,
	BASIS_REQUEST,
	BASIS_RUN,
	BASIS_CALL, /* of a client, to its peers */
};
