#include <csignal>
#include <cstdlib>
#include <new>

#include "commands.h"
#include "output.h"
#include "parser.h"

int main(int argc, char** argv) {
  using namespace onnxray;
  // A closed pipe or a limit on file sizes then shows as a failed write, which is handled, instead of killing us.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // An OpenCL driver would take a relative path, which is invalid, and load its cache from the working directory.
  const char* cache_home = std::getenv("XDG_CACHE_HOME");
  if (cache_home != nullptr && cache_home[0] != '/') unsetenv("XDG_CACHE_HOME");
  try {
    const std::vector<cli::Command> commands = cli::all_commands();
    const auto invocation = cli::parse_command_line(commands, argc, argv);
    const int status = invocation ? invocation->command->run(invocation->arguments) : 0;
    cli::flush_output();
    return status;
  } catch (const cli::UsageError& error) {
    cli::print_error(
        {"", error.message, {"`onnxray --help` lists the commands, and `onnxray COMMAND --help` their options"}});
    return 2;
  } catch (const Error& error) {
    cli::print_error(error.diagnostic());
  } catch (const std::bad_alloc&) {
    cli::print_error({"", "out of memory"});
  } catch (const std::exception& error) {
    cli::print_error({"", error.what()});
  } catch (...) {
    cli::print_error({"", "a plugin threw an exception of an unknown type"});
  }
  return 1;
}
