#include <math.h>
#include <stdio.h>

#include "sums.h"

int main(void) {
    for (double value; scanf("%lf", &value) == 1;) add(value);
    if (count) printf("mean %g, deviation %g\n", sum / count, sqrt(squares / count - sum * sum / count / count));
    return 0;
}
