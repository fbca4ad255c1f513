#include <csignal>

#include "instances/cli/commands/commands.h"
#include "instances/cli/commands/token.h"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write at the file size limit then merely fails.
  velocity::conceal_token_variable();
  return velocity::run_command_line({argv + 1, argv + argc});
}
