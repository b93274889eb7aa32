/* The former name of client/private_api.h. */
#include "client/private_api.h"
