/* The program. */
#pragma once

/* `argv` starts with the program's name and ends with NULL. Returns the exit code. */
int dv_main(char **argv);
