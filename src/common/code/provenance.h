/* Tells the user's types from those of a library or runtime that was compiled in with them. */
#pragma once

#include "common/binary/die.h"

/* Whether the type or function DIE is declared in source that is not the user's. */
bool die_is_of_library(struct die_scopes *scopes, Dwarf_Die *die);
