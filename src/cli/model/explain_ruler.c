#include "cli/model/explain_text.h"

#include "cli/output/print.h"
#include "inspect/words.h"

#include <assert.h>
#include <math.h>

/* In columns. */
#define SPAN 40   /* the stretch that is to scale */
#define END 13    /* the room at each end of it */
#define MIDDLE 12 /* the least for the gap band, so that its label has room */
#define WIDTH (2 * END + SPAN + 1)

/* The columns of the two ticks, and of the distance. */
struct ruler {
    int activation;
    int detection;
    int marker;
};

/* From 0 at `low_m` to 1 at `high_m`. */
static double share(double length_m, double low_m, double high_m) {
    return high_m > low_m ? (length_m - low_m) / (high_m - low_m) : 0.5;
}

static int column(double length_m, double low_m, double high_m) {
    return END + (int)lround(SPAN * share(length_m, low_m, high_m));
}

static struct ruler lay_out(double activation_m, double detection_m, double distance_m,
                            enum band band) {
    double low_m = band == BAND_ACTIVE ? distance_m : activation_m;
    double high_m = band == BAND_OUTSIDE ? larger(distance_m, detection_m) : detection_m;
    struct ruler ruler = {column(activation_m, low_m, high_m), column(detection_m, low_m, high_m),
                          0};
    if (detection_m > activation_m && ruler.detection - ruler.activation < MIDDLE) {
        ruler.activation = smaller(ruler.activation, END + SPAN - MIDDLE);
        ruler.detection = ruler.activation + MIDDLE;
    }
    /* Only a distance that is on a boundary may sit on its tick. */
    int width = ruler.detection - ruler.activation;
    int between =
        (int)lround(width * larger(0, smaller(1, share(distance_m, activation_m, detection_m))));
    if (band == BAND_ACTIVE) {
        ruler.marker = smaller(END, ruler.activation - 1);
    } else if (band == BAND_OUTSIDE) {
        ruler.marker = larger(END + SPAN, ruler.detection + 1);
    } else if (band == BAND_INACTIVE) {
        ruler.marker = ruler.activation + larger(1, smaller(width - 1, between));
    } else {
        ruler.marker = ruler.activation + between;
    }
    return ruler;
}

static void print_stretch(enum style style, char fill, const char *label, int width) {
    char line[WIDTH];
    memset(line, fill, sizeof line);
    int spare = width - (int)strlen(label);
    assert(width <= WIDTH);
    print_part(style, "%.*s%s%.*s", spare / 2, line, label, spare - spare / 2, line);
}

void explanation_print_ruler(const struct bands *bands, double distance_m) {
    double detection_m = bands->detection_m;
    double activation_m = smaller(bands->activation_m, detection_m);
    if (!isfinite(detection_m - activation_m) || !isfinite(distance_m)) {
        return;
    }
    struct ruler ruler =
        lay_out(activation_m, detection_m, distance_m, bands_place(bands, distance_m));
    int middle = ruler.detection - ruler.activation;
    print_line(STYLE_BOLD, "  %*sv %s mm", ruler.marker, "", millimetres(distance_m).text);
    print_part(STYLE_PLAIN, "  ");
    print_stretch(STYLE_GOOD, '=', " active ", ruler.activation);
    if (middle > 0) {
        print_part(STYLE_PLAIN, "|");
        print_stretch(STYLE_WARN, '-', " inactive ", middle - 1);
    }
    print_part(STYLE_PLAIN, "|");
    print_stretch(STYLE_DIM, '.', " outside ", WIDTH - ruler.detection - 1);
    print_newline();
    print_line(STYLE_PLAIN, "  %*s%-*s%s mm", ruler.activation, "", middle,
               middle > 0 ? millimetres(activation_m).text : "", millimetres(detection_m).text);
}
