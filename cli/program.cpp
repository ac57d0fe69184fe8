#include "program.h"

#include <new>

#include "commands.h"
#include "onnxray/platform.h"
#include "output.h"
#include "parser.h"
#include "progress.h"
#include "workspace.h"

int onnxray::cli::reporting_errors(const std::function<int()>& work) {
  forget_warnings();
  try {
    return work();
  } catch (const UsageError& error) {
    print_error(
        {"", error.message, {"`onnxray --help` lists the commands, and `onnxray COMMAND --help` their options"}});
    return 2;
  } catch (const Error& error) {
    print_error(error.diagnostic());
  } catch (const std::bad_alloc&) {
    print_error({"", "out of memory"});
  } catch (const std::exception& error) {
    print_error({"", error.what()});
  } catch (...) {
    print_error({"", "a plugin threw an exception of an unknown type"});
  }
  return 1;
}

int onnxray::cli::run_program(int argc, char** argv, const Registry* base) {
  base_registry = base;
  platform::set_up_process();
  return reporting_errors([&] {
    const std::vector<Command> commands = all_commands();
    const auto invocation = parse_command_line(commands, argc, argv);
    const Stopwatch stopwatch(invocation ? invocation->command->name : "");
    const int status = invocation ? invocation->command->run(invocation->arguments) : 0;
    flush_output();
    return status;
  });
}
