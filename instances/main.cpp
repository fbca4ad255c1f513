#include "instances/cli/commands.h"

int main(int argc, char** argv) { return velocity::run_command_line({argv + 1, argv + argc}); }
