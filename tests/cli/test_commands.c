#include "cli/commands/commands.h"
#include "cli/output/print.h"
#include "health/flag.h"

#include <criterion/criterion.h>

Test(commands, each_option_has_its_own_name_and_a_valid_default) {
    for (const struct command *const *command = commands; *command; command++) {
        struct option_set set = command_options(*command);
        const struct option *option = NULL;
        for (size_t i = 0; (option = option_at(&set, i)); i++) {
            cr_assert_eq(option_find(&set, option->name), option, "--%s", option->name);
            uint64_t number;
            struct error error;
            if (option->fallback) {
                cr_assert(option_read_value(option, option->fallback, &number, &error), "--%s %s",
                          option->name, error.message);
            }
        }
    }
}

Test(commands, worst_status_offers_every_status) {
    struct buf names = {0};
    for (int status = 0; status < STATUS_COUNT; status++) {
        buf_printf(&names, "|%s", status_names[status]);
    }
    struct option_set set = command_options(&runs_command);
    cr_assert_str_eq(option_find(&set, "worst-status")->value, buf_text(&names) + 1);
    buf_free(&names);
}

Test(commands, a_flag_has_the_colour_of_its_status) {
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        enum style expected = FLAG_BIT(flag) & FLAGS_INVALID ? STYLE_BAD : STYLE_WARN;
        cr_assert_eq(print_health_style(flag_names[flag]), expected, "%s", flag_names[flag]);
    }
    cr_assert_eq(print_health_style("NOT_YET_A_FLAG"), STYLE_DIM);
    cr_assert_eq(print_health_style(NULL), STYLE_DIM);
}
