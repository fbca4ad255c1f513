#include "instances/cli/commands.h"

#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/settings/load.h"
#include "core/system/files.h"
#include "instances/cli/arguments.h"
#include "instances/supervisor/supervisor.h"

namespace velocity {
namespace {

constexpr int kExitUsage = 2;

int exit_status(const Result<>& result) {
  if (!result) log::error("{}", result.error().message);
  return result ? EXIT_SUCCESS : EXIT_FAILURE;
}

Result<settings::Invocation> capture_invocation(const Arguments& arguments) {
  // Unlike getcwd(), this keeps a link such as /srv/current, so a reload finds the new release.
  const std::unique_ptr<char, decltype(&std::free)> directory{::get_current_dir_name(), &std::free};
  if (!directory) return fail_errno("cannot find the working directory");

  settings::Invocation invocation{.flags = arguments.flags, .directory = directory.get()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view text = *entry;
    const std::string_view name = take_until(text, '=');
    invocation.environment.emplace(name, text);
  }
  return invocation;
}

Result<Settings> load_and_warn(const settings::Invocation& invocation) {
  std::vector<std::string> warnings;
  Result<Settings> loaded = settings::load(invocation, warnings);
  for (const std::string& warning : warnings) log::warning("{}", warning);
  return loaded;
}

int serve(const Arguments& arguments) {
  const Result<settings::Invocation> invocation = capture_invocation(arguments);
  if (!invocation) return exit_status(fail(invocation.error()));
  return supervise([&] { return load_and_warn(*invocation); });
}

}  // namespace

int run_command_line(const std::vector<std::string>& words) {
  const Result<Arguments> arguments = parse_arguments(words);
  if (!arguments) {
    log::error("{} (see velocity --help)", arguments.error().message);
    return kExitUsage;
  }
  switch (arguments->command) {
    case Command::kServe: return serve(*arguments);
    case Command::kPrint: return exit_status(write_all(STDOUT_FILENO, arguments->text));
  }
  return EXIT_FAILURE;
}

}  // namespace velocity
