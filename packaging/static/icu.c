/*
 * Debian's libxml2 asks ICU for the encodings that it does not know, and ICU's tables are 31 MB.
 * This ICU knows none, so UTF-8, UTF-16, ISO-8859-1 and ASCII remain.
 */
#include <libxml/xmlversion.h>

#ifdef LIBXML_ICU_ENABLED
#include <unicode/uvernum.h>

static void *open_converter(const char *name, int *status_ret)
{
	*status_ret = 1; /* U_ILLEGAL_ARGUMENT_ERROR */
	return 0;
}

/* Each of the others needs a converter. */
static void unreachable(void)
{
	__builtin_trap();
}

#define JOIN(name, suffix) name##suffix
#define VERSIONED(name, suffix) JOIN(name, suffix)
#define DEFINE_AS(name, function) \
	__typeof__(function) VERSIONED(name, U_ICU_VERSION_SUFFIX) __attribute__((alias(#function)))

DEFINE_AS(ucnv_open, open_converter);
DEFINE_AS(ucnv_close, unreachable);
DEFINE_AS(ucnv_convertEx, unreachable);
DEFINE_AS(ucnv_setFromUCallBack, unreachable);
DEFINE_AS(ucnv_setToUCallBack, unreachable);
DEFINE_AS(UCNV_FROM_U_CALLBACK_STOP, unreachable);
DEFINE_AS(UCNV_TO_U_CALLBACK_STOP, unreachable);
#endif
