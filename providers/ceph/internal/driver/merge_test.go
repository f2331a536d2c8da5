package driver

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
)

// fill sets every field that merge takes whole, to a value that n tells apart.
func fill(v reflect.Value, n int) {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && field.Name != "FormerSELinuxHostMount" {
				fill(value, n)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf(string(rune('a'+n))).Convert(v.Type().Key()), reflect.Zero(v.Type().Elem()))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), n, n))
	case reflect.String:
		v.SetString(string(rune('a' + n)))
	case reflect.Bool:
		v.SetBool(n == 1)
	default:
		v.SetInt(int64(n))
	}
}

func TestMergeForgetsNoField(t *testing.T) {
	var own, base api.DriverSpec
	fill(reflect.ValueOf(&own).Elem(), 1)
	fill(reflect.ValueOf(&base).Elem(), 2)
	assert.Equal(t, own, merge(own, base))
	assert.Equal(t, base, merge(api.DriverSpec{}, base))
}
