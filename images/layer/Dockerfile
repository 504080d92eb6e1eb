# A task's own image, with the guest's runtime and any harness prefix copied on as one layer.
ARG TASK_IMAGE
ARG MATRIX_IMAGE
FROM ${MATRIX_IMAGE} AS matrix
FROM ${TASK_IMAGE}
COPY --from=matrix /opt/matrix /opt/matrix
