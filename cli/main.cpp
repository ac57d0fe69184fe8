#include <new>

#include "commands.h"
#include "onnxray/platform.h"
#include "output.h"
#include "parser.h"

int main(int argc, char** argv) {
  using namespace onnxray;
  platform::set_up_process();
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
