#include "cli/cli.h"

int main(int argc, char **argv)
{
    return argc > 0 ? dv_main(argv) : 1;
}
