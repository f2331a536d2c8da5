package wire

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/provider"
)

type everything interface {
	provider.Provider
	provider.Configurer
	provider.VolumeProvisioner
	provider.VolumeLister
	provider.VolumeLocator
	provider.FolderDeleter
	provider.MountChecker
	provider.VolumeSharer
	provider.HostDefiner
	provider.DriverRenderer
	provider.ArchiveStore
	provider.RepositoryLocator
	provider.VolumeCopier
}

var _ everything = (*Client)(nil)

// filler gives every field, at any depth, a value that no other has.
type filler struct{ count int }

func (f *filler) fill(t *testing.T, v reflect.Value) {
	t.Helper()
	f.count++
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(1<<40 + int64(f.count))
	case reflect.Uint8:
		v.SetUint(uint64(128 + f.count%128))
	case reflect.String:
		v.SetString(fmt.Sprintf("välue-%d", f.count))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(t, v.Index(0))
		f.fill(t, v.Index(1))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(t, key)
		f.fill(t, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() { // An error's cause stays in the provider.
				f.fill(t, v.Field(i))
			}
		}
	case reflect.Interface:
		require.True(t, v.Type().Implements(reflect.TypeFor[io.Reader]()),
			"only a body may be an interface, not %s", v.Type())
	default:
		require.Failf(t, "no conversion", "the wire cannot carry a %s", v.Type())
	}
}

// requireAllSet fails if the protocol has a field that no struct fills.
func requireAllSet(t *testing.T, message proto.Message) {
	t.Helper()
	walk(message.ProtoReflect(), func(part proto.Message) {
		fields := part.ProtoReflect().Descriptor().Fields()
		for i := range fields.Len() {
			if field := fields.Get(i); field.Name() != "body" &&
				!strings.HasPrefix(string(field.FullName()), "google.") {
				assert.True(t, part.ProtoReflect().Has(field), "%s has no field in package provider", field.FullName())
			}
		}
	})
}

func requireCarried(t *testing.T, goType reflect.Type, descriptor protoreflect.MessageDescriptor) {
	t.Helper()
	sent := reflect.New(goType).Elem()
	new(filler).fill(t, sent)
	messageType, err := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName())
	require.NoError(t, err)

	message, arrived := messageType.New().Interface(), messageType.New().Interface()
	require.NoError(t, encode(sent.Interface(), message))
	requireAllSet(t, message)
	data, err := proto.Marshal(message)
	require.NoError(t, err)
	require.NoError(t, proto.Unmarshal(data, arrived))

	received := reflect.New(goType).Elem()
	require.NoError(t, convertStruct(reflect.ValueOf(arrived).Elem(), received))
	require.Equal(t, sent.Interface(), received.Interface(),
		"add the field under core/plugin/proto, and run go generate")
}

func TestNoFieldIsLostOnTheWire(t *testing.T) {
	rpcs := pb.File_orlop_provider_v1_service_proto.Services().ByName("Provider").Methods()
	methods := reflect.TypeFor[everything]()
	require.Equal(t, methods.NumMethod(), rpcs.Len())
	for method := range methods.Methods() {
		t.Run(method.Name, func(t *testing.T) {
			rpc := rpcs.ByName(protoreflect.Name(method.Name))
			require.NotNil(t, rpc, "the protocol lacks this method")
			require.Equal(t, reflect.TypeFor[context.Context](), method.Type.In(0))
			requireCarried(t, method.Type.In(1), rpc.Input())
			requireCarried(t, method.Type.Out(0), rpc.Output())
		})
	}
}

func TestEmptyIsNotAbsent(t *testing.T) {
	for _, sent := range []provider.PlanHostRequest{
		{},
		{Agent: &provider.Initiators{}},
		{Secrets: []provider.ArraySecret{{}, {Credentials: provider.Credentials{"empty": "", "binary": "\xff\x00"}}}},
	} {
		message, arrived := &pb.PlanHostRequest{}, &pb.PlanHostRequest{}
		require.NoError(t, encode(sent, message))
		data, err := proto.Marshal(message)
		require.NoError(t, err)
		require.NoError(t, proto.Unmarshal(data, arrived))
		assert.Equal(t, sent, decode[provider.PlanHostRequest](arrived))
	}
}
