/* Prints the CPU seconds that cJSON alone takes to parse and free each line of a file. */
#include "base/file.h"

#include <cJSON.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    struct buf text = {0};
    struct error error;
    if (argc != 2 || !file_read(argv[1], SIZE_MAX, &text, &error)) {
        return EXIT_FAILURE;
    }
    const char *line = buf_text(&text);
    clock_t begun = clock();
    for (const char *end = strchr(line, '\n'); end; line = end + 1, end = strchr(line, '\n')) {
        cJSON *json = cJSON_ParseWithLength(line, (size_t)(end - line));
        if (!json) {
            return EXIT_FAILURE;
        }
        cJSON_Delete(json);
    }
    printf("%.6f\n", (double)(clock() - begun) / CLOCKS_PER_SEC);
    buf_free(&text);
    return EXIT_SUCCESS;
}
