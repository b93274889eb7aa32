/* The former names of text_table.h, for the files in cli/model that still use them. */
#pragma once

#include "cli/output/text_table.h"

#define grid text_table
#define grid_column text_table_column
#define grid_cell text_table_cell
#define grid_text text_table_text
#define grid_number text_table_number
#define grid_print text_table_print
