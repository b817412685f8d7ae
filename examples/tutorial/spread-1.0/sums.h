/* Without `extern`, as was usual before GCC 10. */
int count;
double sum, squares;

void add(double value);
