#include <csignal>

#include "instances/cli/commands/commands.h"
#include "instances/cli/commands/token.h"
#include "instances/server/instance/instance.h"
#include "instances/shared/config/edge_config.h"

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A write at the file size limit then merely fails.
  if (argc == 2 && std::string_view{argv[1]} == velocity::kInstanceFlag) velocity::run_instance();
  velocity::conceal_secret_variables();
  return velocity::run_command_line({argv + 1, argv + argc});
}
