/* Lists a model's tensors, and fails unless its weights are 80% zeros. Usage: gate_from_c PATH */
#include <ndops_report.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const char* path = argc > 1 ? argv[1] : "examples/fashion/pruned_mlp.safetensors";
  const char* flags[] = {"--weights", "--min-sparsity=0.8"};
  const ndops_report_args args = {flags, 2, NULL, NULL};
  ndops_checkpoint* model = NULL;
  ndops_report* report = NULL;
  const char* line = NULL;

  if (ndops_checkpoint_open(path, &model) != NDOPS_OK ||
      ndops_report_paths(&path, 1, &args, &report) != NDOPS_OK) {
    fprintf(stderr, "%s\n", ndops_last_error());
  }
  for (size_t k = 0; (line = ndops_checkpoint_name(model, k)) != NULL; ++k) puts(line);
  for (size_t k = 0; (line = ndops_report_message(report, k)) != NULL; ++k) puts(line);
  const int passed = ndops_report_passed(report);
  if (passed) puts("The weights are sparse enough");

  ndops_report_free(report);
  ndops_checkpoint_free(model);
  return !passed;
}
