#include "calib/cli/frame.h"

int main(int argc, char **argv) {
    return (int)cli_run_command(&cli_command_convert, argc, argv, 0);
}
