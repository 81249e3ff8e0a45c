/* Prunes a model to 2:4, and checks the result. Usage: prune_from_c IN OUT */
#include <ndops_report.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const char* input = argc > 1 ? argv[1] : NULL;
  const char* output = argc > 2 ? argv[2] : NULL;
  const char* flags[] = {"--nm=2:4", "--force"};
  const ndops_report_args args = {flags, 2, NULL, NULL};
  ndops_pruning* pruning = NULL;
  ndops_report* report = NULL;
  const char* line = NULL;

  if (ndops_prune_path(input, output, &args, &pruning) != NDOPS_OK ||
      ndops_report_paths(&output, 1, ndops_pruning_gate(pruning), &report) != NDOPS_OK) {
    fprintf(stderr, "%s\n", ndops_last_error());
  }
  for (size_t k = 0; (line = ndops_pruning_name(pruning, k)) != NULL; ++k) puts(line);
  for (size_t k = 0; (line = ndops_pruning_message(pruning, k)) != NULL; ++k) puts(line);
  const int passed = ndops_report_passed(report);
  if (passed) puts("The weights are 2:4");

  ndops_report_free(report);
  ndops_pruning_free(pruning);
  return !passed;
}
