#include "program.h"

int main(int argc, char** argv) { return onnxray::cli::run_program(argc, argv); }
